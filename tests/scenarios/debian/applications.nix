# The packages of the tier `apps`, from the root that `checks/setup/programs.sh apps` unpacks.
{
  lib,
  extract,
  postgresqlOf,
  standIn,
  standInWith,
  bash,
}:
let
  php = standInWith (package: { withExtensions = _: package; }) "php84" ''
    programs bin sbin/php-fpm8.4 bin/php8.4
    mv $out/bin/php-fpm8.4 $out/bin/php-fpm
    mkdir $out/etc
    for name in ctype pdo pdo_pgsql pgsql iconv intl mbstring xml dom fileinfo; do
      files lib/extensions lib/php/*/$name.so
      needs lib/php/*/$name.so
      echo "extension=$out/lib/extensions/$name.so" >> $out/etc/php.ini
    done
    files share share/php
    grep -rl /usr/share/php $out/share/php | xargs sed -i "s|/usr/share/php|$out/share/php|g"
    echo "include_path=.:$out/share/php" >> $out/etc/php.ini
    # Debian's PHP has no time zones of its own, and looks for the system's at a fixed path.
    replace /usr/share/zoneinfo /etc/zoneinfo/././. $out/bin/php*
    printf '#!${bash}/bin/sh\nexec %s -c %s "$@"\n' $out/bin/php8.4 $out/etc/php.ini > $out/bin/php
    chmod +x $out/bin/php
  '';

  python = extract "python-with-pretalx" ''
    # patchelf breaks this program, which has a fixed address, so the loader starts it.
    files bin bin/python3.13
    needs bin/python3.13
    files lib lib/python3.13
    rm $out/lib/python3.13/sitecustomize.py
    needs lib/python3.13/lib-dynload/_ssl*.so lib/python3.13/lib-dynload/_ctypes*.so \
      lib/python3.13/lib-dynload/_sqlite3*.so lib/python3.13/lib-dynload/_bz2*.so \
      lib/python3.13/lib-dynload/_lzma*.so lib/python3.13/lib-dynload/_uuid*.so
    for name in stdc++.so.6 gcc_s.so.1 pthread.so.0 dl.so.2 rt.so.1 util.so.1 resolv.so.2; do
      cp -nL $libraries/lib$name $out/lib
    done
    files lib/packages ../opt/pretalx/.
    files share share/zoneinfo
    program() {
      printf '#!${bash}/bin/sh\nexport PYTHONHOME=%s PYTHONPATH=%s PYTHONTZPATH=%s\nexec %s -m %s "$@"\n' \
        $out $out/lib/packages $out/share/zoneinfo \
        "$out/lib/$loader --library-path $out/lib $out/bin/python3.13" $2 > $out/bin/$1
      chmod +x $out/bin/$1
    }
    program pretalx-manage pretalx
    program gunicorn gunicorn
    program celery celery
    HOME=/build PRETALX_DATA_DIR=/build/data PRETALX_FILESYSTEM_STATIC=$out/static \
      $out/bin/pretalx-manage collectstatic --noinput
    # The store resets the times of files. This flag has Python use a compiled module all the same.
    printf '\1' > /build/flag
    find $out -name '*.pyc' | while read -r file; do
      dd if=/build/flag of="$file" bs=1 seek=4 conv=notrunc status=none
    done
  '';
in
{
  inherit php;
  php84 = php;
  aspellWithDicts = _: extract "aspell" "";
  hostname-debian = standIn "hostname-debian" "programs bin bin/hostname";
  mariadb = standIn "mariadb" ''
    programs bin sbin/mariadbd bin/mariadb bin/my_print_defaults bin/resolveip
    files share share/mariadb
    files bin bin/mariadb-install-db
    sed -i '1s|.*|#!${bash}/bin/sh|' $out/bin/mariadb-install-db
    ln -s mariadb-install-db $out/bin/mysql_install_db
    ln -s mariadbd $out/bin/mysqld
    ln -s bin $out/sbin
    ln -s mariadb $out/bin/mysql
  '';
  pgbouncer = standIn "pgbouncer" "programs bin sbin/pgbouncer";
  postgresql_15 = postgresqlOf "15";
  openssh = standIn "openssh" "";
  restic = standIn "restic" ''
    # patchelf breaks this program, so the loader starts it.
    files libexec bin/restic
    needs bin/restic
    mkdir $out/bin
    printf '#!${bash}/bin/sh\nexec %s "$@"\n' \
      "$out/lib/$loader --library-path $out/lib $out/libexec/restic" > $out/bin/restic
    chmod +x $out/bin/restic
  '';
  miniflux = standIn "miniflux" "programs bin bin/miniflux";
  roundcube = standIn "roundcube" ''
    files . share/roundcube/.
    files config ../etc/roundcube/defaults.inc.php ../etc/roundcube/mimetypes.php
    ln -s /etc/roundcube/config.inc.php $out/config
    mkdir $out/public_html
    cp $out/index.php $out/public_html
    ln -s ../skins ../program $out/public_html
    # Debian has the application at a fixed path.
    sed -i "s|'/var/lib/roundcube/'|'$out/'|" $out/program/include/iniset.php $out/bin/*.sh
    sed -i "s|'program/include/iniset.php'|'$out/program/include/iniset.php'|" $out/public_html/index.php
    sed -i 's|^#!/usr/bin/env php||' $out/bin/*.sh
  '';
  pretalx = standInWith (_: {
    static = "${python}/static";
    python = {
      buildEnv.override = _: python;
      pkgs = lib.genAttrs [ "toPythonModule" "gunicorn" "celery" ] (_: lib.id);
    };
  }) "pretalx" "";
  headersMore = extract "nginx-headers-more" "files lib lib/nginx/modules/*headers_more*";
}
