import ./family.nix "cron" (_: {
  cron = {
    startsShells = true;
    # The tables that users install with `crontab`.
    writes."/var/cron" = "0710 root root";
  };
})
