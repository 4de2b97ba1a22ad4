//! `hookproof explain`: a rule's page.

use anyhow::anyhow;
use hookproof_lint::{RULES, Rule};
use serde_json::json;

use crate::cli::Status;
use crate::terminal::{self, BOLD, Format};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The rule's name; without one, the rules are listed
    rule: Option<String>,
    /// Print every rule's page
    #[arg(long, conflicts_with = "rule")]
    all: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let named = |name: &String| Rule::named(name).ok_or_else(|| anyhow!(Rule::unknown(name)));
    match (args.format, args.rule.as_ref().map(named).transpose()?) {
        (Format::Json, rule) => {
            let rules = rule.as_ref().map_or(RULES, std::slice::from_ref).iter();
            let rules =
                rules.map(|it| json!({"name": it.name, "rung": it.rung, "summary": it.summary, "page": it.page(1)}));
            terminal::print_json(&json!({"rules": rules.collect::<Vec<_>>()}))
        }
        (Format::Human, Some(rule)) => terminal::print(&rule.page(1)),
        (Format::Human, None) if args.all => terminal::print(&Rule::manual()),
        (Format::Human, None) => terminal::print(&index()),
    }?;
    Ok(Status::Fine)
}

fn index() -> String {
    let width = RULES.iter().map(|rule| rule.name.len()).max().unwrap_or_default();
    let rung = |rules: &[&Rule]| {
        let lines: String = rules.iter().map(|rule| format!("  {:width$}  {}\n", rule.name, rule.summary)).collect();
        format!("{BOLD}{}{BOLD:#}\n{lines}", rules[0].rung)
    };
    RULES.chunk_by(|a, b| a.rung == b.rung).map(rung).collect()
}
