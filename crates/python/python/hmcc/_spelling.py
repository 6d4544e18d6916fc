"""The library's messages name options as the command does, and here they are keywords."""

import re

_SAME = """
box chain chains columns data decimal draws drop_incomplete force init jacobian keep kernels levels
max_depth method metric output prior_only sampler save_warmup seed starts step_size steps
target_accept thin threads time_limit until_ess warmup
"""

_KEYWORDS = {"--" + name.replace("_", "-"): name for name in _SAME.split()} | {
    "--key": "keys",
    "--no-centring": "centring=False",
    "--set": "data",
}
# A line that starts with a number and a bar quotes the user's program, and stays as it is.
_OPTION = re.compile(r"^ *\d+ \|.*|(?<![^\s(])--[a-z][\w-]*", re.MULTILINE)


def respelled(message: str) -> str:
    """`message` with `max_depth` for --max-depth, and so on."""

    def keyword(found: re.Match[str]) -> str:
        return f"`{_KEYWORDS[found[0]]}`" if found[0] in _KEYWORDS else found[0]

    return _OPTION.sub(keyword, message)
