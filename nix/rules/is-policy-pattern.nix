# Whether a policy of OpenBao reads a path as a pattern, and so grants more than that one entry.
path: builtins.match ".*[*]/*|(.*/)?[+](/.*)?" path != null
