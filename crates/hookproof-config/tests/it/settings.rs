use hookproof_config::settings::{self, SettingsFile};
use hookproof_engine::{Event, SourceFile};
use proptest::prelude::*;
use serde_json::{Value, json};

fn parse(text: &str) -> SettingsFile {
    SettingsFile::parse(SourceFile::new("settings.json", text)).unwrap()
}

#[test]
fn a_group_is_added_in_the_style_of_the_file() {
    let mut file = parse("{\r\n\t\"model\": \"opus\"\r\n}\r\n");
    file.add_group(Event::Stop, &json!({"hooks": []})).unwrap();
    let expected = "{\n\t\"model\": \"opus\",\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\n\t\t\t\t\"hooks\": []\n\t\t\t}\n\t\t]\n\t}\n}\n";
    assert_eq!(file.source().text, expected.replace('\n', "\r\n"));
}

#[test]
fn removing_a_key_undoes_setting_it() {
    for text in ["{}", "{\"a\":1}", "{ \"a\": {} }", "{\n    \"a\": [1],\n    \"b\": 2\n}\n"] {
        let mut file = parse(text);
        file.edit(|root| settings::set(&root.child("new"), &json!({"x": [1, 2]}))).unwrap();
        assert_eq!(file.root().document.value["new"], json!({"x": [1, 2]}));
        file.edit(|root| settings::remove(&root.child("new"))).unwrap();
        assert_eq!(file.source().text, text);
    }
}

#[test]
fn broken_json_is_not_edited() {
    let error = SettingsFile::parse(SourceFile::new("s.json", "{\n\"a\": 1,\n}")).unwrap_err();
    assert_eq!(error.to_string(), "s.json cannot be edited: line 2 is not valid JSON: JSON allows no trailing comma");
}

#[cfg(unix)]
#[test]
fn saving_keeps_the_encoding_the_mode_and_the_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("real.json"), folder.path().join("settings.json"));
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    std::fs::write(&real, utf16("\u{feff}{\"a\": \"é\"}")).unwrap();
    std::fs::set_permissions(&real, std::fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&real, &link).unwrap();
    let mut file = SettingsFile::open(&link).unwrap();
    file.edit(|root| settings::set(&root.child("b"), &json!(1))).unwrap();
    file.save().unwrap();
    assert!(link.is_symlink());
    assert_eq!(std::fs::read(&real).unwrap(), utf16("\u{feff}{\"a\": \"é\", \"b\": 1}"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_range_of_a_string_is_replaced_whatever_its_escapes(
        [before, old, after, new] in proptest::array::uniform4("[a\"\\\\\n\u{1}é😀 ]{0,4}"),
        ascii: bool,
    ) {
        let mut literal = Value::from(format!("{before}{old}{after}")).to_string();
        if ascii {
            literal = literal.replace('é', "\\u00e9").replace('😀', "\\ud83d\\ude00");
        }
        let mut file = parse(&format!("{{\"a\": {literal}}}"));
        let change = (before.len()..before.len() + old.len(), new.clone());
        file.edit(|root| settings::replace_in_string(&root.child("a"), &[change])).unwrap();
        prop_assert_eq!(&file.root().document.value["a"], &json!(format!("{before}{new}{after}")));
    }
}
