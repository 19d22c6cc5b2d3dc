# bash completion for threadtop

_threadtop() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words i
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            # This one comes with the bash-completion package.
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return
        fi
    done

    # Names come from other processes, so they are matched as text and never expanded.
    local lead='' word
    case $previous in
    --output | --record | --replay)
        compopt -o default 2>/dev/null
        return
        ;;
    --duration | --rate | --max-overhead | --from | --to | -d | --delay | -n | --iterations | -w | --width)
        return
        ;;
    --idle-in | --held-in)
        return
        ;;
    -p | --pid)
        words=$(ps -e -o pid= | tr -d ' ')
        ;;
    -o | --sort | --columns)
        words=$("$1" --list-columns | cut -d ' ' -f 1)
        ;;
    *)
        if [[ $current == -* ]]; then
            words=$(printf '%s\n' -p --pid --children --no-children --no-wakers --duration --rate --max-overhead \
                --idle-in --held-in \
                --report --dump --json --folded --trace -b --batch --live --output \
                --record --quiet --replay --from --to \
                -d --delay -n --iterations -w --width -i --hide-idle -o --sort --columns \
                -O --list-columns -H --threads --ascii --no-color -h --help -V --version)
        else
            words=$(ps -e -o comm= | awk '/^[-A-Za-z0-9_.:+]+$/' | sort -u)
            # If no process matches, it may be a recording.
            compopt -o default 2>/dev/null
        fi
        ;;
    esac
    [[ $current == *,* ]] && lead=${current%,*},
    COMPREPLY=()
    while read -r word; do
        [[ $lead$word == "$current"* ]] && COMPREPLY+=("$lead$word")
    done <<<"$words"
    return 0
}

complete -F _threadtop threadtop
