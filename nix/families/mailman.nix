import ./family.nix "mailman" (
  { once, ... }: {
    mailman = once "it runs the queues of the lists, which are files with one master";
  }
)
