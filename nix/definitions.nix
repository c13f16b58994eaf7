# The definitions of an option, each with its file and with the value that the option would have
# from it alone. That resolves an `mkIf` inside the value, such as one around an entry of a list.
option:
map (definition: {
  file = toString definition.file;
  value = option.type.merge option.loc [ definition ];
}) option.definitionsWithLocations
