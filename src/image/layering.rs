//! Which store paths share a layer.

use super::closure::{Closure, PathInfo};

/// One more layer holds the entries outside the store.
const STORE_LAYERS: usize = 99;

pub fn cut(closure: &Closure) -> Vec<Vec<&PathInfo>> {
    let mut paths: Vec<_> = closure.paths().collect();
    paths.sort_by_key(|info| std::cmp::Reverse(info.nar_size));
    let large = paths.partition_point(|info| info.nar_size >= 1 << 16);
    let rest = paths.split_off(large.min(STORE_LAYERS - 1));
    let mut layers: Vec<_> = paths.into_iter().map(|info| vec![info]).collect();
    layers.extend((!rest.is_empty()).then_some(rest));
    layers
}
