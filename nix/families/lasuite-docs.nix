import ./family.nix "lasuite-docs" ({ scales, ... }: { lasuite-docs-celery = scales; })
