"""Pure, seeded changes to a sample: context selection, masks, swaps, blanks and covers."""
