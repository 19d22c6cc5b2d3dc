#compdef threadtop

local -i dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
    shift dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi

local -a columns=(${${(f)"$(_call_program columns $words[1] --list-columns)"}%% *})

_arguments -s \
    '*'{-p+,--pid=}'[watch these processes]:process:_sequence _pids' \
    '(--no-children)--children[follow descendants too]' \
    '(--children)--no-children[never follow descendants]' \
    '--no-wakers[do not trace wake-ups, even as root]' \
    '--duration=[stop after this long]:time' \
    '--rate=[samples a second]:rate' \
    '--max-overhead=[own CPU budget]:percent' \
    '*--idle-in=[waits under this function are idle]:glob' \
    '*--held-in=[waits under this function are held up]:glob' \
    '--report[one summary at the end]' \
    '--dump[the stack and locks of every thread and goroutine, now]' \
    '--json[the report as JSON]' \
    '--folded[stacks for a flame graph]' \
    '--trace[a trace for Perfetto]' \
    {-b,--batch}'[plain text for each refresh]' \
    '--live[watch the command on the screen]' \
    '--output=[write the output here]:file:_files' \
    '--record=[record, until stopped]:file:_files' \
    '--quiet[only record, with no screen or report]' \
    '--replay=[watch a recording]:file:_files' \
    '--from=[replay from this time on]:time' \
    '--to=[replay up to this time]:time' \
    {-d+,--delay=}'[refresh interval]:time' \
    {-n+,--iterations=}'[stop after this many refreshes]:count' \
    {-w+,--width=}'[width of plain text]:columns' \
    {-i,--hide-idle}'[hide idle threads]' \
    {-o+,--sort=}"[sort threads by this column]:column:($columns)" \
    "--columns=[show these columns]:column:_values -s , column $columns" \
    {-O,--list-columns}'[list the columns]' \
    {-H,--threads}'[accepted and ignored]' \
    '--ascii[draw with ASCII only]' \
    '--no-color[no colour]' \
    {-h,--help}'[show the help]' \
    {-V,--version}'[show the version]' \
    ':process or recording:{_process_names -a; _files}'
