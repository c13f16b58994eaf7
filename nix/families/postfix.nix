import ./family.nix "postfix" (_: {
  postfix.writes."/var/spool/mail" = "1777 root root";
})
