//! Which store paths share a layer. A layer should stay the same when paths outside it change.
//!
//! Each decision rests on what a rebuild keeps: a path's name without its version, its rough size,
//! and its height, which is the length of its longest chain of references.

use std::cmp::Reverse;
use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::closure::{Closure, PathInfo};

type Paths<'a> = Vec<&'a PathInfo>;

/// One more layer holds the entries outside the store.
const STORE_LAYERS: usize = 99;
/// The most layers of one shared part, and of all of them together.
const PART_LAYERS: usize = 20;
const SHARED_LAYERS: usize = 48;

/// Below this size any path counts as configuration.
const TINY: u64 = 16 << 10;
/// Below this size a generated path counts as configuration.
const SMALL: u64 = 256 << 10;
/// From this size a path can get a layer of its own, which any other image can share.
const LARGE: u64 = 4 << 20;

/// From what changes least to what changes most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PathKind {
    Package,
    /// Such as `system-path` and the manual.
    Generated,
    /// Such as units, scripts, `etc` and the system itself.
    Configuration,
}

/// The layers, from the bottom up.
pub fn cut(closure: &Closure) -> Vec<Paths<'_>> {
    // A part is cut with no regard to the rest, so every image finds the same layers in it.
    let mut offered: Vec<_> = closure
        .shared_parts()
        .flat_map(|part| cut_into(PART_LAYERS, part))
        .collect();
    offered.sort_by_key(|layer| Reverse(rough_size(layer)));

    let mut layers = Vec::new();
    let mut placed = HashSet::new();
    for layer in offered {
        if layers.len() < SHARED_LAYERS && !layer.iter().any(|info| placed.contains(&info.path)) {
            placed.extend(layer.iter().map(|info| &info.path));
            layers.push(layer);
        }
    }
    let rest = closure.paths().filter(|info| !placed.contains(&info.path));
    layers.extend(cut_into(STORE_LAYERS - layers.len(), rest.collect()));

    for layer in &mut layers {
        // Like names hold like files, which compress better side by side.
        layer.sort_by_key(|info| (info.name(), &info.path));
    }
    // A runtime unpacks again every layer above one that changed.
    layers.sort_by_cached_key(|layer| {
        let most_restless = layer.iter().map(|info| (kind(info), info.height)).max();
        (most_restless, layer[0].name())
    });
    layers
}

fn cut_into(limit: usize, mut paths: Paths) -> Vec<Paths> {
    paths.sort_by_key(|info| (Reverse(magnitude(info)), info.name(), &info.path));
    let large = paths.iter().take(limit * 2 / 5);
    let large = large.take_while(|info| info.nar_size >= LARGE).count();
    let mut layers: Vec<_> = paths.drain(..large).map(|info| vec![info]).collect();

    let of_kind = |wanted| {
        paths
            .iter()
            .copied()
            .filter(|p| kind(p) == wanted)
            .collect::<Vec<_>>()
    };
    layers.extend(group(limit - large - 2, of_kind(PathKind::Package)));
    layers.extend([PathKind::Generated, PathKind::Configuration].map(of_kind));
    layers.retain(|layer| !layer.is_empty());
    layers
}

/// Halves the most wasteful group until there are `limit` groups.
///
/// A group is halved at the first bit in which the keys of its packages differ. So the borders
/// do not shift when a package comes, goes or grows: only its own group changes, and at most the
/// last few halvings.
fn group(limit: usize, packages: Paths) -> Vec<Paths> {
    let (keys, packages): (Vec<_>, Vec<_>) = {
        let mut keyed: Vec<_> = packages.into_iter().map(|info| (key(info), info)).collect();
        keyed.sort_by_key(|&(key, _)| key);
        keyed.into_iter().unzip()
    };
    let mut groups = Vec::new();
    if !keys.is_empty() {
        groups.push(0..keys.len());
    }
    while groups.len() < limit {
        // What an update of each package in turn would move of the others.
        let most_wasteful = groups
            .iter_mut()
            .filter(|group| keys[group.start] != keys[group.end - 1])
            .max_by_key(|group| {
                rough_size(&packages[group.start..group.end]) * (group.len() as u64 - 1)
            });
        let Some(group) = most_wasteful else { break };
        let bit = 1 << (keys[group.start] ^ keys[group.end - 1]).ilog2();
        let border = group.start + keys[group.clone()].partition_point(|key| key & bit == 0);
        let upper = border..std::mem::replace(&mut group.end, border);
        groups.push(upper);
    }
    groups.into_iter().map(|g| packages[g].to_vec()).collect()
}

/// Parts packages by size, so that a small one does not drag a large one along; then by height,
/// since an update changes what is above it and nothing below; and last by name.
fn key(info: &PathInfo) -> u128 {
    let hash = Sha256::digest(package_name(info));
    let name = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    u128::from(magnitude(info) / 2) << 64 | u128::from(info.height) << 32 | u128::from(name)
}

/// The number of bits in its size.
fn magnitude(info: &PathInfo) -> u32 {
    u64::BITS - info.nar_size.leading_zeros()
}

fn rough_size(paths: &[&PathInfo]) -> u64 {
    paths.iter().map(|info| 1 << magnitude(info)).sum()
}

fn kind(info: &PathInfo) -> PathKind {
    // Packages have a version. Of what NixOS generates, only the system has one.
    let generated = package_name(info) == info.name() || info.name().starts_with("nixos-system-");
    match info.nar_size {
        ..TINY => PathKind::Configuration,
        TINY..SMALL if generated => PathKind::Configuration,
        SMALL..LARGE if generated => PathKind::Generated,
        _ => PathKind::Package,
    }
}

/// The name up to the version.
fn package_name(info: &PathInfo) -> &str {
    let name = info.name();
    name.match_indices('-')
        .find(|&(at, _)| name[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
        .map_or(name, |(at, _)| &name[..at])
}

#[cfg(test)]
mod tests;
