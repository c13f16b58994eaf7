//! Shows what runs where, and what crosses pods.
