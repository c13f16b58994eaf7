import ./family.nix "prometheus" (
  {
    cfg,
    lib,
    dataServer,
    ...
  }:
  let
    staticOf = it: lib.defaultTo [ ] it.static_configs or null;
    # With a rule that rewrites it, a target is only an argument for another address.
    isRewritten = it: lib.any (rule: rule.target_label or null == "__address__") (rulesOf it);
    rulesOf = it: lib.defaultTo [ ] it.relabel_configs or null;
    addressesOf =
      it:
      if isRewritten it then
        map (rule: rule.replacement) (lib.filter (rule: rule.target_label == "__address__") (rulesOf it))
      else
        lib.concatMap (group: group.targets) (staticOf it);
  in
  {
    prometheus = dataServer [ ] // {
      moreConfiguration.target.address = lib.concatMap addressesOf (
        cfg.scrapeConfigs ++ cfg.alertmanagers
      );
    };
  }
)
