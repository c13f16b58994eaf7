# Units that rebuild or tune the machine stay there.
# module: machineUnits = [ "self-update" "tune-kernel" ]
{ pkgs, config, ... }:
{
  networking.hostName = "edge";
  system.stateVersion = "26.05";
  services.nginx.enable = true;
  systemd.services.self-update = {
    startAt = "hourly";
    path = [
      pkgs.nixos-rebuild-ng
      config.systemd.package
    ];
    script = ''
      nixos-rebuild boot --flake git+https://git.example.org/infra
      shutdown -r +10
    '';
  };
  systemd.services.tune-kernel = {
    startAt = "daily";
    path = [ pkgs.procps ];
    script = "sysctl -w kernel.panic=30";
  };
}
