"""`burden completion`: a script made from the parser itself, so that pressing Tab starts no Python."""

import re
from shlex import quote

from burden.cli.parser import Arguments, Parser

# bash splits --flag=value into three words, and shtab's function reads two.
_BASH = """
_burden() {
    local word typed=("${COMP_WORDS[@]:0:COMP_CWORD}") now=${COMP_WORDS[COMP_CWORD]#=} COMP_WORDS=()
    for word in "${typed[@]}"; do [[ $word == = ]] || COMP_WORDS+=("$word"); done
    local COMP_CWORD=${#COMP_WORDS[@]}
    COMP_WORDS+=("$now")
    _shtab_burden
}
complete -F _burden burden"""

# shtab's script registers itself only under `eval`. This one may also be sourced, or autoloaded.
_ZSH = """\
#compdef burden
eval %s
if [[ ${funcstack[1]} == _burden ]]; then _shtab_burden "$@"; else compdef _shtab_burden burden; fi"""

# Without the flag of --flag=path, which fish puts back by itself.
_FISH_FILES = "(__fish_complete_path (commandline -ct | string replace -r -- '^--[^=]*=' ''))"


def configure(parser: Parser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that will read it")
    parser.set_defaults(handler=completion)


def completion(arguments: Arguments) -> str:
    import shtab

    from burden.cli.main import GROUPS, build_parser

    script = shtab.complete(build_parser(list(GROUPS)), arguments.shell)
    if arguments.shell == "bash":
        return script + _BASH
    if arguments.shell == "fish":
        return script.replace(str(shtab.FILE["fish"]), _FISH_FILES)
    # zsh takes --flag=value only for a flag declared with its `=`, and several paths only for a bare `*`.
    script = re.sub(r'(--[\w-]+)(?=(?:\}")?\[.*\]:)', r"\1=", script).replace('"(*):', '"*:')
    return _ZSH % quote(script)
