//! A node as far as the text of its modules tells. `src/no_eval` judges it.

use std::collections::BTreeMap;

use nix_source::{Gap, Gaps};

use crate::node::Node;

#[derive(Default)]
pub struct TextNode {
    /// What is literal, and the defaults for the rest. It lacks the units of NixOS itself.
    pub node: Node,
    /// The options that the text does not settle.
    pub gaps: Gaps,
    /// By the name in `systemd.services`.
    pub units: BTreeMap<String, UnitDoubts>,
}

/// What only evaluation can tell of a unit that was read from the source text.
#[derive(Clone, Debug, Default)]
pub struct UnitDoubts {
    /// The text sets options of this unit, and certainly gives it nothing to run.
    pub is_commandless: bool,
    /// It may have nothing to run.
    pub command: Option<Gap>,
    /// It has the name of a unit of NixOS, and may be the operator's own.
    pub platform: Option<Gap>,
    /// It may fail apart from another unit: from the one with this full name, or else from any.
    pub bonds: Vec<(Option<String>, Gap)>,
    /// It is a modular service with settings that a native pod may not keep.
    pub image: Option<Gap>,
}
