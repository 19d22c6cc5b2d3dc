# shellcheck shell=sh
# Runs the commands that guest_shell.py sends over the second serial port.
mkdir -p /dev/shm
exec 3<>/dev/ttyS0
stty raw -echo clocal <&3
printf '@@ status 0\n' >&3
sh /dev/ttyS0 >&3 2>&3
