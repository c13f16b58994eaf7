//! A line on standard error that says what is going on, if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The line is there for as long as the result lives.
pub fn spinner(message: impl Into<String>) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.set_style(style.expect("the template is right"));
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner.with_message(message.into())
}
