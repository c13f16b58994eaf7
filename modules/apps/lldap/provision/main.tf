# nixpkgs has no provider for lldap, so `lldap-object` does the work. The state holds no secret.
variable "bind_user" {
  type = string
}

variable "groups" {
  type        = string
  description = "A JSON list of names."
}

locals {
  objects = merge(
    { "user ${var.bind_user}" = { KIND = "user", NAME = var.bind_user } },
    # lldap makes its own groups, and needs them.
    { for key, names in local.groups : "group ${key}" => { KIND = "group", NAME = names[0] } if !startswith(key, "lldap_") },
  )
  # lldap ignores the case of a name, so a change of case must delete nothing.
  groups = { for name in jsondecode(var.groups) : lower(name) => name... }
}

# Remembers each object, and deletes it when it leaves the configuration.
resource "terraform_data" "owned" {
  for_each = local.objects
  input    = each.value

  provisioner "local-exec" {
    when        = destroy
    interpreter = ["lldap-object"]
    command     = "delete"
    environment = self.input
  }
}

# Runs at each apply, which sets a new password and brings back what someone deleted.
resource "terraform_data" "present" {
  for_each         = terraform_data.owned
  triggers_replace = timestamp()

  provisioner "local-exec" {
    interpreter = ["lldap-object"]
    command     = "ensure"
    environment = each.value.input
  }
}
