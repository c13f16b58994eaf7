use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A path before it has a hash: its name, its size, and the positions of its references.
#[derive(Clone, Debug)]
struct Recipe(String, u64, Vec<usize>);

/// Gives each path a hash that follows its recipe and its references, as Nix does.
fn realise(recipes: &[Recipe], shared: &[usize]) -> Closure {
    let mut paths: Vec<PathInfo> = Vec::new();
    for Recipe(name, size, references) in recipes {
        let references: Vec<_> = references
            .iter()
            .map(|&at| paths[at].path.clone())
            .collect();
        let hash = Sha256::digest(format!("{name} {size} {references:?}"));
        let digits: String = hash.iter().map(|byte| (byte % 10).to_string()).collect();
        paths.push(PathInfo {
            path: format!("/nix/store/{digits}-{name}"),
            nar_hash: format!("sha256:{digits}{digits}"),
            nar_size: *size,
            references,
            height: 0,
        });
    }
    let shared: Vec<_> = shared
        .iter()
        .map(|&at| vec![paths[at].path.clone()])
        .collect();
    Closure::new(paths, shared).unwrap()
}

/// Packages of 1 KiB to 64 MiB, most of them small, each with a few references.
fn packages(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Recipe>> {
    let references = prop::collection::vec(any::<prop::sample::Index>(), 0..4);
    let one = ((0..8u32, 0..9u32), 1024..2048u64, references);
    prop::collection::vec(one, count).prop_map(|all| {
        all.into_iter()
            .enumerate()
            .map(|(at, (bits, size, references))| {
                let earlier = references.iter().take(at).map(|index| index.index(at));
                Recipe(
                    format!("p{at}-1.0"),
                    size << (bits.0 + bits.1),
                    earlier.collect(),
                )
            })
            .collect::<Vec<_>>()
    })
}

/// Adds what NixOS generates: a file and a unit for each setting, and the paths that gather them.
fn system(packages: &[Recipe], settings: &[u64]) -> Vec<Recipe> {
    let mut all = packages.to_vec();
    for (n, &size) in settings.iter().enumerate() {
        let file = all.len();
        all.push(Recipe(format!("s{n}.conf"), size, vec![]));
        all.push(Recipe(format!("unit-s-{n}.service"), 900, vec![file, n]));
    }
    for (name, size) in [
        ("system-units", 70_000),
        ("etc", 30_000),
        ("nixos-system-a-26.11", 40_000),
    ] {
        all.push(Recipe(name.into(), size, (0..all.len()).collect()));
    }
    all
}

fn names<'a>(layer: &Paths<'a>) -> Vec<&'a str> {
    layer.iter().map(|info| info.path.as_str()).collect()
}

/// The bytes that `old` has too, but that are in a layer which only `new` has.
fn moved_for_nothing(old: &Closure, new: &Closure) -> u64 {
    let old_layers: BTreeSet<_> = cut(old).iter().map(names).collect();
    let old_paths: BTreeSet<_> = old_layers.iter().flatten().collect();
    (cut(new).iter())
        .filter(|layer| !old_layers.contains(&names(layer)))
        .flatten()
        .filter(|info| old_paths.contains(&info.path.as_str()))
        .map(|info| info.nar_size)
        .sum()
}

fn size(closure: &Closure) -> u64 {
    closure.paths().map(|info| info.nar_size).sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_path_is_in_one_of_at_most_99_layers(all in packages(1..900), parts in 0..40usize) {
        let closure = realise(&all, &(0..all.len()).rev().take(parts).collect::<Vec<_>>());
        let layers = cut(&closure);
        prop_assert!(layers.len() <= 99 && layers.iter().all(|layer| !layer.is_empty()));
        let mut placed: Vec<_> = layers.iter().flat_map(names).collect();
        placed.sort();
        prop_assert_eq!(placed, names(&closure.paths().collect()));
    }

    #[test]
    fn a_change_of_configuration_changes_only_the_top_layer(all in packages(300..600)) {
        let old = realise(&system(&all, &[200; 40]), &[]);
        let new = realise(&system(&all, &[100_000; 45]), &[]);
        let [old, new] = [&old, &new].map(|c| cut(c).iter().map(names).collect::<Vec<_>>());
        prop_assert_eq!(&old[..old.len() - 1], &new[..new.len() - 1]);
    }

    #[test]
    fn an_update_or_a_new_package_moves_little_else(all in packages(400..600)) {
        let old = realise(&all, &[]);
        let mut moved = Vec::new();
        for at in (0..all.len()).step_by(50) {
            let mut new = all.clone();
            new[at] = Recipe(format!("p{at}-1.1"), all[at].1 * 11 / 10, all[at].2.clone());
            moved.push(moved_for_nothing(&old, &realise(&new, &[])));
            new[at] = all[at].clone();
            new.push(Recipe("new-1.0".into(), all[at].1, vec![at]));
            moved.push(moved_for_nothing(&old, &realise(&new, &[])));
        }
        let mean = moved.iter().sum::<u64>() / moved.len() as u64;
        prop_assert!(mean < size(&old) / 25, "{mean} of {}", size(&old));
    }

    #[test]
    fn a_node_has_every_layer_of_a_shared_part(all in packages(300..600)) {
        let mut service = all[..80].to_vec();
        service.push(Recipe("service-1.0".into(), 1 << 25, (0..80).collect()));
        let node = realise(&[&service, &all[81..]].concat(), &[80]);
        service.push(Recipe("companion-1.0".into(), 1 << 18, vec![0]));
        let service = realise(&service, &[80]);

        let of_node: BTreeSet<_> = cut(&node).iter().map(names).collect();
        let mut own = cut(&service);
        own.retain(|layer| !of_node.contains(&names(layer)));
        prop_assert_eq!(own.concat().iter().map(|p| p.name()).collect::<Vec<_>>(), ["companion-1.0"]);
    }
}

#[test]
fn a_long_chain_of_references_has_its_heights() {
    let link = |at: usize| {
        Recipe(
            format!("p{at}"),
            1,
            at.checked_sub(1).into_iter().collect::<Vec<_>>(),
        )
    };
    let closure = realise(&(0..20_000).map(link).collect::<Vec<_>>(), &[]);
    assert_eq!(closure.paths().map(|info| info.height).max(), Some(19_999));
}
