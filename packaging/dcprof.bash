# Completion for dcprof. Commands, options and their values come from the program itself, and jobs
# from squeue and the server.
# shellcheck shell=bash

# A shell must not hang on a controller or a server that is down.
_dcprof_jobs() {
    timeout 1 squeue --me --noheader --states=all --format=%i
    [ "$2" = watch ] || timeout 1 "$1" list --limit 100 | awk '$1 ~ /^[0-9]/ { print $1 }'
} 2>/dev/null

_dcprof() {
    local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} command=${COMP_WORDS[1]}
    local option=${COMP_WORDS[COMP_CWORD - 1]} choices='' earlier=''

    # The shell splits --csv=ranks into three words.
    [ "$option" = = ] && option=${COMP_WORDS[COMP_CWORD - 2]}
    [ "$word" = = ] && word=

    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$program" --help | sed -n '/^example/q; s/^  \([a-z][a-z]*\) .*/\1/p')
    elif [[ $word = -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null | sed '/^example/q' |
            grep -oE -- '--[a-z][a-z_-]*' | sort -u)
    elif [[ $option = --* ]] && choices=$("$program" --complete "$option") && [ "$choices" ]; then
        earlier=${word%"${word##*,}"} # of a list such as files,time
    elif [[ $command = watch || $command = share ||
        ($word = [0-9]* && $command =~ ^(report|compare)$) ]]; then
        choices=$(_dcprof_jobs "$program" "$command" | grep -E '^[0-9][0-9_+.]*$' | sort -u)
    fi
    mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$choices" -- "${word#"$earlier"}")
}

complete -o default -F _dcprof dcprof
