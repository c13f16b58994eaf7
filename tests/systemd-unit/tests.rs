//! The tests of `systemd-unit`.

mod syntax;
