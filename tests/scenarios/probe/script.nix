# An executable script for busybox, at `$out/bin/NAME`. It needs no nixpkgs.
{ busybox, system }:
name: command:
derivation {
  inherit name system;
  builder = "${busybox}/bin/sh";
  PATH = "${busybox}/bin";
  args = [
    "-ec"
    ''mkdir -p "$out/bin"; echo "$text" > "$out/bin/$name"; chmod +x "$out/bin/$name"''
  ];
  text = ''
    #!${busybox}/bin/sh
    exec ${command} "$@"
  '';
}
