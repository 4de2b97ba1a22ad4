#!/bin/sh
# Exits 0 if this Mac's screen is locked, 1 if it is not, and 2 if that cannot be told.
registry=$(ioreg -n Root -d1) || exit 2
case $registry in
  *'"IOConsoleLocked" = Yes'*) exit 0 ;;
  *'"IOConsoleLocked" = No'*) exit 1 ;;
  *) echo "ioreg did not say whether the screen is locked" >&2; exit 2 ;;
esac
