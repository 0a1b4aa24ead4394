"""A thinking model's reply, less its thoughts."""

import re

# Some chat templates open the thought in the prompt, so that the reply holds only its end.
_THOUGHTS = re.compile(
    r"\A.*(?:</think(?:ing)?>|\[/THINK\]|◁/think▷)|(?:<think(?:ing)?>|\[THINK\]|◁think▷).*",
    re.DOTALL,
)


def without_thinking(text: str) -> str:
    """What follows the last thought, up to any unfinished one. A `CutOff` stays one."""
    return type(text)(_THOUGHTS.sub("", text).strip())
