# shellcheck shell=sh
for number; do ordinal "$number"; done
