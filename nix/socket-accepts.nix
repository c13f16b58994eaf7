# Whether a socket with these settings starts an instance of a template for each connection.
{ lib }:
settings:
lib.elem (lib.toLower (toString (settings.Accept or false))) [
  "1"
  "yes"
  "y"
  "true"
  "t"
  "on"
]
