# Gives the NixOS modules a `pkgs` that can be built without nixpkgs' binaries. The packages below
# are Debian's programs, and nixpkgs' own builders, such as `writeText`, run on Debian's shell. So
# the scripts and configuration files of unchanged modules are really built. Any other package is
# still that of nixpkgs, and can only be evaluated.
{
  # Builds a package from Debian's files: see `extract.sh`.
  extract,
  # Whether that root has the applications too.
  hasApplications,
}:
let
  real = import <nixpkgs> {
    config = { };
    overlays = [ ];
  };
  inherit (real) lib;

  # The package keeps the attributes that modules read, such as its version.
  standInWith =
    attributes: name: script:
    let
      built = extract real.${name}.name script;
      package =
        real.${name}
        // lib.genAttrs real.${name}.outputs (_: package)
        // {
          inherit (built) outPath drvPath outputName;
          outputs = [ "out" ];
          override = _: package;
        }
        // attributes package;
    in
    package;
  standIn = standInWith (_: { });

  bash = standIn "bash" "programs bin bin/bash; ln -s bash $out/bin/sh";
  programs = lib.mapAttrs standIn {
    coreutils = ''
      programs bin $(for name in '[' base64 basename cat chgrp chmod chown comm cp cut date dd \
        dirname du echo env expr false head id install ln ls mkdir mkfifo mktemp mv nproc od \
        printenv printf readlink realpath rm rmdir seq sha256sum sleep sort stat sync tail tee \
        test timeout touch tr true uname uniq wc whoami; do echo "bin/$name"; done)
      # Debian takes this one from procps.
      ln -s $PATH/kill $out/bin
    '';
    findutils = "programs bin bin/find bin/xargs";
    gnugrep = "programs bin bin/grep";
    gnused = "programs bin bin/sed";
    gawk = "programs bin bin/gawk; ln -s gawk $out/bin/awk";
    diffutils = "programs bin bin/cmp bin/diff";
    util-linux = "programs bin bin/flock bin/setpriv";
    logrotate = "programs bin sbin/logrotate";
    jq = "programs bin bin/jq";
    age = "programs bin bin/age bin/age-keygen";
    sops = "programs bin bin/sops";
    smartmontools = "programs sbin sbin/smartd";
    perl = ''
      programs bin bin/perl
      mv $out/bin/perl $out/bin/.perl
      files lib/modules share/perl/*.*.*/. lib/*/perl/*.*.*/.
      printf '#!/bin/sh\nexec %s -I%s "$@"\n' $out/bin/.perl $out/lib/modules > $out/bin/perl
      chmod +x $out/bin/perl
      needs lib/*/libm.so.6
    '';
    shadow = "programs bin bin/false; mv $out/bin/false $out/bin/nologin";
    iana-etc = "files etc ../etc/protocols ../etc/services";
    mailcap = "files etc/nginx ../etc/nginx/mime.types; files etc ../etc/mime.types";
    tzdata = "files share/zoneinfo share/zoneinfo/Etc; ln -s Etc/UTC $out/share/zoneinfo/UTC";
    glibcLocales = "mkdir -p $out/lib/locale; touch $out/lib/locale/locale-archive";
    cacert = "mkdir -p $out/etc/ssl/certs; touch $out/etc/ssl/certs/ca-bundle.crt";
    # A pod that boots has Debian's systemd under /usr. In a native pod, the link leads nowhere.
    systemd = "mkdir $out/bin; ln -s /usr/bin/systemctl $out/bin";

    redis = "programs bin bin/redis-server bin/redis-cli";
    nginxStable = ''
      programs bin sbin/nginx
      # nixpkgs compiles nginx to keep its temporary files in /tmp.
      replace /var/lib/nginx/ /tmp/nginx_tmp_ $out/bin/nginx
      files conf ../etc/nginx/mime.types ../etc/nginx/fastcgi.conf ../etc/nginx/*_params
    '';
    php = ''
      programs bin sbin/php-fpm8.4 bin/php8.4
      mv $out/bin/php-fpm8.4 $out/bin/php-fpm
      mv $out/bin/php8.4 $out/bin/php
      files lib/extensions lib/php/*/pgsql.so
      needs lib/php/*/pgsql.so
      mkdir $out/etc
      echo "extension=$out/lib/extensions/pgsql.so" > $out/etc/php.ini
    '';
  };
  postgresqlOf =
    major:
    standInWith
      (package: {
        withoutJIT = package;
        withPackages = _: package;
        installedExtensions = [ ];
      })
      "postgresql_${major}"
      ''
        # PostgreSQL finds its other files from the place of its program.
        programs lib/postgresql/${major}/bin $(for name in initdb pg_controldata pg_ctl pg_dump \
          pg_dumpall pg_isready pg_resetwal pg_restore pg_upgrade postgres psql vacuumdb; do \
          echo "lib/postgresql/${major}/bin/$name"; done)
        ln -s lib/postgresql/${major}/bin $out/bin
        replace /usr/share/zoneinfo /etc/zoneinfo/././. $out/bin/postgres $out/bin/initdb
        files lib/postgresql/${major}/lib $(for name in plpgsql dict_snowball hstore; do \
          echo "lib/postgresql/${major}/lib/$name.so"; done)
        files share/postgresql share/postgresql/${major}
      '';
  postgresql = postgresqlOf "17";

  applications = lib.optionalAttrs hasApplications (
    import ./applications.nix {
      inherit
        bash
        extract
        lib
        postgresqlOf
        standIn
        standInWith
        ;
    }
  );

  packages =
    programs
    // applications
    // {
      inherit bash postgresql;
      bashInteractive = bash;
      bashNonInteractive = bash;
      postgresql_17 = postgresql;
      nginx = programs.nginxStable;
      # The linters and the formatter that nixpkgs' builders run on a text.
      shellcheck-minimal = extract "shellcheck" "" // {
        compiler.bootstrapAvailable = false;
      };
      gixy = extract "gixy" "mkdir $out/bin; echo '#!/bin/sh' > $out/bin/gixy; chmod +x $out/bin/gixy";
      nginx-config-formatter = extract "nginxfmt" ''
        mkdir $out/bin; printf '#!/bin/sh\ncat\n' > $out/bin/nginxfmt; chmod +x $out/bin/nginxfmt
      '';
    };

  stdenvNoCC = real.stdenvNoCC.override {
    name = "stdenv-debian";
    shell = "${bash}/bin/bash";
    initialPath = with packages; [
      bash
      coreutils
      diffutils
      findutils
      gawk
      gnugrep
      gnused
    ];
    preHook = "";
    extraNativeBuildInputs = [ ];
    extraAttrs.shellPackage = bash;
    allowedRequisites = null;
    disallowedRequisites = [ ];
  };
  callPackage = lib.callPackageWith pkgs;
  buildSupport = path: callPackage (<nixpkgs/pkgs/build-support> + "/${path}");

  pkgs =
    real
    // import <nixpkgs/pkgs/build-support/trivial-builders> {
      inherit (pkgs)
        config
        jq
        lib
        lndir
        runtimeShell
        shellcheck-minimal
        stdenvNoCC
        ;
      stdenv = stdenvNoCC;
    }
    // packages
    // {
      inherit pkgs stdenvNoCC;
      inherit (import <nixpkgs/pkgs/pkgs-lib> { inherit lib pkgs; }) formats;
      buildPackages = pkgs;
      runtimeShell = stdenvNoCC.shell;
      runtimeShellPackage = bash;
      buildEnv = buildSupport "buildenv" { };
      replaceVars = buildSupport "replace-vars/replace-vars.nix" { };
      replaceVarsWith = buildSupport "replace-vars/replace-vars-with.nix" { };
      writers = buildSupport "writers" { callPackages = lib.callPackagesWith pkgs; };
    };
in
pkgs
