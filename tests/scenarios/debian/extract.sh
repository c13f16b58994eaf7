# shellcheck shell=busybox disable=SC2154
# Builds a package from files of a Debian root. It runs `$script`, which calls these functions.
set -eu
libraries=$root/usr/lib/x86_64-linux-gnu
loader=ld-linux-x86-64.so.2

# needs FILE...: copies the libraries that the files link to.
needs() {
  mkdir -p "$out/lib"
  for file; do
    "$libraries/$loader" --library-path "$libraries" --list "$file"
  done | awk '$2 == "=>" { print $3 }' | sort -u | xargs cp -nL -t "$out/lib" "$libraries/$loader"
}

# programs DIRECTORY FILE...: copies programs, and makes them find their libraries in the package.
programs() {
  directory=$out/$1
  shift
  mkdir -p "$directory"
  needs "$@"
  for file; do
    copy=$directory/${file##*/}
    cp -L "$file" "$copy"
    chmod 755 "$copy"
    "$libraries/$loader" --library-path "$libraries" "$root/usr/bin/patchelf" \
      --set-interpreter "$out/lib/$loader" --force-rpath --set-rpath "$out/lib" "$copy"
  done
}

# replace OLD NEW FILE...: changes a path that is compiled into programs. Both are equally long.
replace() {
  expression="s|$1|$2|g"
  shift 2
  LC_ALL=C "$libraries/$loader" --library-path "$libraries" bin/sed -i "$expression" "$@"
}

# files DIRECTORY FILE...: copies files and directories as they are.
files() {
  directory=$out/$1
  shift
  mkdir -p "$directory"
  cp -r "$@" "$directory"
  chmod -R u+w "$directory"
}

mkdir "$out"
cd "$root/usr"
eval "$script"
