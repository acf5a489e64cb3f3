# Completion for dcprof. Commands and options come from its own --help, and jobs from squeue.
# shellcheck shell=bash

_dcprof() {
    local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} choices=

    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$program" --help | sed -n '/^example/q; s/^  \([a-z][a-z]*\) .*/\1/p')
    elif [[ $word = -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null | sed '/^example/q' |
            grep -oE -- '--[a-z][a-z_-]*' | sort -u)
    elif [[ $command = watch || ($word = [0-9]* && $command =~ ^(report|compare|share)$) ]]; then
        choices=$(squeue --me --noheader --states=all --format=%i 2>/dev/null)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _dcprof dcprof
