//! Completions, man pages and the schema.

use crate::support::World;

#[test]
fn the_published_schema_is_the_generated_one() {
    let published = include_str!("../../../../hookproof.schema.json");
    assert_eq!(World::new().run(&["schema"]).stdout, published, "run: hookproof schema > hookproof.schema.json");
}

#[test]
fn bash_accepts_the_completions_and_offers_the_commands() {
    let world = World::new();
    world.write("completions.bash", world.run(&["completions", "bash"]).stdout);
    let script =
        r#". "$0"; COMP_WORDS=(hookproof fi); COMP_CWORD=1; _hookproof hookproof fi hookproof; echo "${COMPREPLY[@]}""#;
    let offered =
        std::process::Command::new("bash").args(["-c", script]).arg(world.path("completions.bash")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&offered.stdout), "fire\n");
}

#[test]
fn each_command_has_a_man_page() {
    let world = World::new();
    assert_eq!(world.run(&["manual", "man"]).status, 0);
    assert!(world.read("project/man/hookproof.1").contains("hookproof\\-check"));
    assert!(world.read("project/man/hookproof-fire.1").contains("dry\\-run"));
}
