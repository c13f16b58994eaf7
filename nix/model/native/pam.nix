# The files of /etc/pam.d in a pod's image. They let root run a command as another user, and no more.
#
# A daemon checks passwords as root, so a rule that admits root admits every login through it.
# Such a rule must only be under the name of a program whose caller is the one to be admitted.
{ lib }:
let
  sessionOfRoot = ''
    account required pam_rootok.so
    session required pam_permit.so
  '';
  su = ''
    auth required pam_rootok.so
    ${sessionOfRoot}'';
  # These never authenticate root, but they set credentials, which goes through the `auth` rules too.
  # `pam_deny` answers that call alone with `cred_err`.
  withoutAuthentication = ''
    auth [cred_err=ignore default=die] pam_deny.so
    auth required pam_permit.so
    ${sessionOfRoot}'';

  services = {
    # PAM falls back to this for a service with no file, and for a group that a file leaves out.
    other = ''
      auth required pam_deny.so
      account required pam_deny.so
      password required pam_deny.so
      session required pam_deny.so
    '';
    inherit su;
    su-l = su;
    runuser = withoutAuthentication;
    runuser-l = withoutAuthentication;
    sudo = withoutAuthentication;
    sudo-i = withoutAuthentication;
  };
in
lib.mapAttrs' (name: text: lib.nameValuePair "/etc/pam.d/${name}" { inherit text; }) services
