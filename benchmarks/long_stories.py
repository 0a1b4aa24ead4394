"""Generated stories of any length, in the shapes that make a careless reader quadratic."""

from itertools import islice, product

SYLLABLES = ("ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru", "sa", "te", "vo", "zi")
CAPTION = (
    "Mayor Zed Smith, 41, thanks Babababa Smith and Coach Smyth in Oban, after 300 runners "
    "finished. Smith, 40, won."
)


def rows_of(count):
    """Each row's number, and a name of its own."""
    names = ("".join(parts).title() for parts in product(SYLLABLES, repeat=4))
    return enumerate(islice(names, count), 1)


def race_results(count):
    rows = (f"{at} {name} {name}son, {20 + at % 50}, 2:{at % 60:02}" for at, name in rows_of(count))
    return (f"Results: {'; '.join(rows)}; Ann Smith, 40",)


def no_full_stop(count):
    clause = "and then Mayor {} Smith said that {} runners came to the hall in Leeds with the coach"
    return (" ".join(clause.format(name, at) for at, name in rows_of(count)),)


def one_surname(count):
    return tuple(f"Coach {name} Smith said {at} runners finished." for at, name in rows_of(count))


SHAPES = (race_results, no_full_stop, one_surname)
