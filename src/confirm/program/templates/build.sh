#!/bin/sh
# Compiles the agent and the program into build/.
set -e
rm -rf build
mkdir -p build/boot
"${CC:-cc}" -shared -fPIC -pthread -o build/agent.so agent.c \
    -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/$(uname -s | tr A-Z a-z)"
"$JAVA_HOME/bin/javac" -J-XX:TieredStopAtLevel=1 \
    -encoding UTF-8 -proc:none -XDstringConcat=inline -d build/classes \
{%- for package in packages %}
    --add-exports java.base/{{ package }}=ALL-UNNAMED \
{%- endfor %}
    java/*/*.java
{%- if vm == "hotspot" %}
cp -R build/classes/jdk build/boot
{%- endif %}
