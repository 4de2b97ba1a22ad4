#!/bin/sh
# Stands in for a real test suite.
grep -qx hello greeting.txt || { echo "greeting.txt should say hello"; exit 1; }
