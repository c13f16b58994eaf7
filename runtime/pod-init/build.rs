//! Each container has a `pod-init`, and the loader reads its whole table of relocations. This packs that.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    println!("cargo::rerun-if-changed=build.rs");
}
