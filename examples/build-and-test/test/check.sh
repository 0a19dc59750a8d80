#!/bin/sh
# Checks the program that $1 names.
set -eu
passed=0
for want in 1st 2nd 3rd 4th 11th 12th 21st 113th; do
  got=$(sh "$1" "${want%??}")
  if [ "$got" != "$want" ]; then
    echo "got $got, want $want" >&2
    exit 1
  fi
  passed=$((passed + 1))
done
printf '{"passed": %d}\n' "$passed"
