//! Proposes a list for each unclassified unit.
