//! Masking what looks like a secret, so that a report can be shared.

use std::collections::BTreeSet;
use std::ops::Range;

use hookproof_engine::is_credential;
use serde_json::Value;

/// What stands in for a secret.
pub const MASK: &str = "[masked]";

/// How the tokens of well-known issuers begin.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "dop_v1_",
    "shpat_",
    "SG.",
    "eyJ",
];
const SHORTEST_TOKEN: usize = 16;
/// Programs that take a password after a flag that does not say so.
const PASSWORD_FLAGS: &[(&str, &str)] = &[
    ("mysql", "-p"),
    ("mariadb", "-p"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("redis-cli", "-a"),
    ("curl", "-u"),
    ("curl", "--user"),
    ("curl", "-b"),
    ("mongo", "-p"),
    ("openssl", "-pass"),
    ("secret", "-b"),
    ("secret", "--body"),
];

/// `text` with tokens, passwords and private keys replaced by [`MASK`].
pub fn mask(text: &str) -> String {
    let mut secrets: Vec<_> = private_keys(text).chain(url_passwords(text)).chain(piped_password(text)).collect();
    let (mut flags, mut covered) = (BTreeSet::new(), 0);
    for word in words(text) {
        // Looking inside a value for more values would take quadratic time.
        if word.start < covered {
            continue;
        }
        let name = &text[word.clone()];
        flags.extend(PASSWORD_FLAGS.iter().filter(|(program, _)| name.starts_with(program)).map(|(_, flag)| *flag));
        let secret = match flags.iter().find(|flag| name == **flag || flag.len() == 2 && name.starts_with(**flag)) {
            _ if is_token(name) => Some(word),
            Some(flag) => value_at(text, word.start + flag.len()),
            None => value_named(text, word),
        };
        covered = secret.as_ref().map_or(covered, |secret| secret.end);
        secrets.extend(secret);
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut shown) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= shown {
            masked.extend([&text[shown..secret.start], MASK]);
        }
        shown = shown.max(secret.end);
    }
    masked + &text[shown..]
}

/// `value` with [`mask`] applied to each string, and the whole of a field masked if its name says that it is a secret.
pub fn mask_json(value: &Value) -> Value {
    match value {
        Value::String(text) => mask(text).into(),
        Value::Array(items) => items.iter().map(mask_json).collect(),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| {
                (mask(name), if value.is_string() && names_secret(name) { MASK.into() } else { mask_json(value) })
            };
            Value::Object(fields.iter().map(field).collect())
        }
        other => other.clone(),
    }
}

/// Each run of the characters that names and tokens are made of.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+".contains(byte);
    let runs = text.as_bytes().chunk_by(move |a, b| is_part(a) == is_part(b));
    let placed = runs.scan(0, |end, run| Some(std::mem::replace(end, *end + run.len())..*end));
    placed.filter(move |run| is_part(&text.as_bytes()[run.start]))
}

fn is_token(word: &str) -> bool {
    // The id of a tool call is random too.
    if word.len() < SHORTEST_TOKEN || word.starts_with("toolu_") {
        return false;
    }
    let has = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
    let has_prefix = TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    // Names in camel case change between capitals, small letters and digits far less often than random text does.
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let changes = word.as_bytes().windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);
    has_prefix
        && (has(u8::is_ascii_digit)
            || has(u8::is_ascii_uppercase)
            || !word[3..].contains(['-', '.']) && word.len() >= 24)
        || word.len() >= 24 && is_mixed && changes * 5 >= word.len() * 2
}

fn names_secret(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "apikey",
        "accesskey",
        "privatekey",
        "_pass",
        "_pwd",
        "authorization",
        "cookie",
    ];
    let name = name.trim_start_matches('-').replace(['-', '.'], "_").to_lowercase();
    name != "key" && is_credential(&name) || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The value that a word introduces, if the word says that it is a secret: `TOKEN=x`, `"token": "x"`, `--token x`,
/// `Bearer x`.
fn value_named(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let rest = text[word.end..].trim_start_matches(['"', '\'', '\\']).trim_start_matches(' ');
    let is_scheme = |word: &str| ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
    // `auth.rs:12` and `auth::login` give nothing a value.
    let is_assignment =
        rest.starts_with('=') || rest.starts_with(':') && !rest.starts_with("::") && !name.contains('.');
    let is_in_query = text[..word.start].ends_with(['?', '&']) && matches!(name, "key" | "sig" | "signature");
    if is_assignment && (is_in_query || names_secret(name)) {
        let value = value_at(text, text.len() - rest.len() + 1)?;
        return if is_scheme(&text[value.clone()]) { value_at(text, value.end) } else { Some(value) };
    }
    // `aws configure set aws_secret_access_key x` and SQL's `PASSWORD 'x'` have no sign between the two.
    let is_option = name.starts_with("--")
        || name == "_authToken"
        || name.contains('_') && name.to_lowercase().contains("secret_")
        || name.eq_ignore_ascii_case("password") && text[word.end..].starts_with(" '");
    let takes_next = text[word.end..].starts_with(' ') && (name == "Bearer" || is_option && names_secret(name));
    takes_next.then(|| value_at(text, word.end))?.filter(|value| !text[value.clone()].starts_with('-'))
}

/// The word or the quoted text that follows `start`, unless it is empty or only refers to a variable.
fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches([' ', '=']).trim_start_matches('\\');
    let (rest, length) = match rest.chars().next()? {
        '$' => return None,
        quote @ ('"' | '\'') => (&rest[1..], rest[1..].find(quote)),
        _ => (rest, rest.find(|it: char| it.is_whitespace() || it.is_control() || "\"'&;".contains(it))),
    };
    let value = rest[..length.unwrap_or(rest.len())].trim_end_matches('\\');
    let start = text.len() - rest.len();
    (!value.is_empty() && !value.starts_with('$')).then(|| start..start + value.len())
}

/// What `echo` sends to a program that reads a password.
fn piped_password(text: &str) -> Option<Range<usize>> {
    let reader = ["--password-stdin", "--with-token", "sudo -S"].iter().find_map(|mark| text.find(mark))?;
    let sender = &text[..text[..reader].rfind('|')?];
    let words = sender[sender.rfind("echo ")?..].trim_start_matches("echo").trim_start_matches(" -n");
    value_at(text, sender.len() - words.len())
}

fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    const MARK: &str = "PRIVATE KEY-----";
    let marks: Vec<_> = text.match_indices(MARK).map(|(at, _)| at).collect();
    let body = |pair: &[usize]| pair[0] + MARK.len()..pair.get(1).map_or(text.len(), |end| *end);
    marks.chunks(2).map(body).collect::<Vec<_>>().into_iter()
}

/// The password in `scheme://user:password@host`, and the key at the end of a chat service's webhook.
fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    const LONGEST_URL: usize = 2048;
    text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let rest = &text[start..text.floor_char_boundary(start + LONGEST_URL)];
        let url = rest.split(|it: char| it.is_whitespace() || "\"'".contains(it)).next()?;
        if url.starts_with("hooks.slack.com/") || url.contains("/webhooks/") {
            return Some(start + url.rfind('/')? + 1..start + url.len());
        }
        let user = &url[..url.split('/').next()?.rfind('@')?];
        // A long name without a password is itself the credential.
        let secret = user.find(':').map(|colon| colon + 1).or((user.len() >= SHORTEST_TOKEN).then_some(0))?;
        Some(start + secret..start + user.len())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn secrets_go() {
        // Put together here, so that no scanner takes this file for a leak.
        let (token, random) = (format!("ghp_{}", "a1".repeat(18)), "wJ4lrXUt9FEmI7K7MDeNG2bPxRfiCY");
        for (text, secret) in [
            ("export DB_PASSWORD='two words'", "words"),
            ("PGPASSWORD=hunter2 psql", "hunter2"),
            (r#"curl -d '{"api_key": "hunter2"}'"#, "hunter2"),
            (r#"echo "{\"clientSecret\":\"hunter2\"}""#, "hunter2"),
            ("curl -H 'Authorization: Bearer hunter2' x", "hunter2"),
            ("curl -H 'X-Api-Key: hunter2' x", "hunter2"),
            ("curl -u me:hunter2 x", "hunter2"),
            ("curl 'https://x/?a=1&access_token=hunter2&b=2'", "hunter2"),
            ("deploy --token hunter2", "hunter2"),
            ("curl 'https://x/?key=hunter2'", "hunter2"),
            ("curl -b session=hunter2 x", "hunter2"),
            ("git clone https://0123456789abcdef0123@example.com/a", "abcdef"),
            ("gh secret set NAME --body hunter2", "hunter2"),
            ("npm config set //example.com/:_authToken hunter2", "hunter2"),
            ("psql -c \"alter user a password 'hunter2'\"", "hunter2"),
            ("echo -n 'hunter2' | docker login -u me --password-stdin", "hunter2"),
            ("mysql -uroot -phunter2", "hunter2"),
            ("psql postgres://me:hun@ter2@db/x", "ter2"),
            ("aws configure set aws_secret_access_key hunter2", "hunter2"),
            ("echo '-----BEGIN PRIVATE KEY-----\nhunter2", "hunter2"),
            (&format!("echo {token} | gh auth login"), "a1a1"),
            (&format!("use {random}"), random),
        ] {
            assert!(!mask(text).contains(secret) && mask(text).contains(MASK), "{}", mask(text));
        }
    }

    #[test]
    fn look_alikes_stay() {
        for text in [
            "git show 3f786850e387550fdab836ed7e6dc881de23001b",
            "cat /tmp/421407d4-1670-499e-886b-59c461b13da4/AbstractHttp2ConnectionHandlerBuilder.java",
            "TOKEN=$GITHUB_TOKEN make && mkdir -p src/auth && sort --key 2",
            "docker login --password-stdin -u me; ssh git@example.com:22",
            "cargo test auth::login; vim token.rs:12; pip install sk-learn-extras",
            "npm_config_cache=/tmp npm ci",
            "echo $PASSWORD | sudo -S git clone ssh://git@example.com/a; grep password src",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

        #[test]
        fn any_text_can_be_masked(text in r#"(token|--token|Bearer|://|curl|-u|echo |sudo -S|\||PRIVATE KEY-----|[ =:"'\\@/é$\n])*"#) {
            let masked = mask(&text);
            prop_assert!(masked == text || masked.contains(MASK));
        }
    }
}
