//! What a project's hooks may write to, may not see, and may call.

use std::path::{Path, PathBuf};

use hookproof_engine::{
    Action, Completion, Ending, Environment, Host, HttpRequest, Registry, Runner, is_credential, is_executable,
    main_checkout, repository_root,
};

/// Where credentials are kept, below the home folder.
const SECRETS: &[&str] = &[
    ".aws",
    ".azure",
    ".boto",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".claude/backups",
    ".codex/auth.json",
    ".config/anthropic",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/chromium",
    ".config/hub",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".cache/huggingface/token",
    ".docker",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".m2/settings.xml",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".oci",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Cookies",
    "Library/Keychains",
];

/// Where the system hands out credentials.
const SYSTEM_SECRETS: &[&str] = &["/run/user", "/run/secrets", "/run/credentials", "/var/run/secrets"];

/// Variables that name a file or a folder of credentials.
const SECRET_PLACES: &[&str] = &[
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "CLOUDSDK_CONFIG",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
];

/// Variables that name a folder to which programs expect to write.
const WORK_PLACES: &[&str] =
    &["TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "UV_CACHE_DIR", "npm_config_cache"];

/// What every cell of a sandbox has in common.
#[derive(Debug)]
pub(super) struct Plan {
    /// The project's repository, or the project where there is none.
    pub project: PathBuf,
    pub home: Option<PathBuf>,
    /// The folders that seem writable, parents before their children.
    pub writable: Vec<PathBuf>,
    /// The files and folders that seem empty.
    pub hidden: Vec<PathBuf>,
    /// The variables that hooks would have had, and are not given.
    pub withheld: Vec<String>,
    /// The folder of stubs, which cells can read.
    pub props: PathBuf,
    pub bubblewrap: Option<PathBuf>,
    /// The URLs of the HTTP hooks.
    pub urls: Vec<String>,
}

impl Plan {
    pub fn new(environment: &Environment, registry: &Registry, props: &Path) -> Self {
        let started_in = &registry.launch.project_dir;
        let real = |path: PathBuf| path.canonicalize().ok();
        let named =
            |names: &'static [&str]| names.iter().filter_map(|name| environment.var_os(name)).map(PathBuf::from);
        // A home folder that is itself a repository is not the project, and is too large to copy.
        let home = environment.home().map(Path::to_owned).filter(|home| home.is_dir());
        let root = repository_root(started_in).filter(|root| Some(*root) != home.as_deref() && root.parent().is_some());
        let project = root.unwrap_or(started_in).to_owned();

        let own = [project.clone(), main_checkout(&project), "/tmp".into(), "/var/tmp".into()];
        let plugins = registry.plugins.iter().map(|plugin| plugin.root.clone());
        let places = own
            .into_iter()
            .chain(home.clone())
            .chain(environment.config_dir())
            .chain(plugins)
            .chain(named(WORK_PLACES));
        let is_ordinary = |dir: &PathBuf| {
            dir.is_dir() && dir.parent().is_some() && !["/dev", "/proc", "/sys"].iter().any(|it| dir.starts_with(it))
        };
        let mut writable: Vec<_> = places.filter_map(real).filter(is_ordinary).collect();
        writable.sort();
        writable.dedup();

        let in_home = home.iter().flat_map(|home| SECRETS.iter().map(|name| home.join(name)));
        let claude = environment
            .config_dir()
            .map(|dir| dir.join(".credentials.json"))
            .into_iter()
            .chain(environment.state_file());
        let secrets = in_home.chain(claude).chain(SYSTEM_SECRETS.iter().map(PathBuf::from)).chain(named(SECRET_PLACES));
        let is_needed =
            |secret: &PathBuf| props.starts_with(secret) || writable.iter().any(|dir| dir.starts_with(secret));
        let mut hidden: Vec<_> =
            secrets.filter_map(real).filter(|secret| !is_needed(secret) && !secret.starts_with("/dev")).collect();
        hidden.sort();
        hidden.dedup_by(|child, parent| child.starts_with(parent));

        let variables = registry
            .environment
            .variables
            .iter()
            .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
        let withheld = variables
            .filter(|(name, value)| holds_credential(name, value))
            .map(|(name, _)| name.into_owned())
            .collect();
        let url = |action: &Action| if let Action::Http { url, .. } = action { Some(url.clone()) } else { None };
        let urls = registry.hooks.iter().filter_map(|hook| url(&hook.handler.action)).collect();
        let bubblewrap = find_bubblewrap(environment, &project);
        Self { project, home, writable, hidden, withheld, props: props.to_owned(), bubblewrap, urls }
    }

    /// Sends an HTTP hook's request. A confined one goes only to this machine, and only to a URL that a hook declares.
    pub fn request(&self, request: HttpRequest, confined: bool) -> Completion {
        if confined { send_if_local(request, &self.urls) } else { Host.request(request) }
    }
}

pub(super) fn send_if_local(request: HttpRequest, declared: &[String]) -> Completion {
    if Address::local(&request.url).is_some() && declared.contains(&request.url) {
        return Host.request(request);
    }
    Completion::of(Ending::Unknown(format!(
        "not sent: the sandbox lets no request leave this machine ({})",
        request.url
    )))
}

/// `bwrap` runs unconfined, so it must not be one that the project supplies.
fn find_bubblewrap(environment: &Environment, project: &Path) -> Option<PathBuf> {
    let system =
        || ["/usr/bin/bwrap", "/usr/local/bin/bwrap"].into_iter().map(PathBuf::from).find(|path| is_executable(path));
    environment.find_program("bwrap").filter(|path| !path.starts_with(project)).or_else(system)
}

/// Whether a variable is a secret by its name, or holds a URL with a password or a token in it.
pub(crate) fn holds_credential(name: &str, value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let has_password = authority.and_then(|it| it.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'));
    let is_secret_word = |word: &str| {
        ["PAT", "PASS", "PASSPHRASE", "WEBHOOK", "DSN", "COOKIE"].contains(&word)
            || ["TOKEN", "PASSWORD", "SECRET"].iter().any(|it| word.ends_with(it))
    };
    is_credential(name) || has_password || name.to_uppercase().split('_').any(is_secret_word)
}

/// A URL on this machine's loopback.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub socket: std::net::SocketAddr,
    /// The path and the query.
    pub target: String,
}

impl Address {
    /// `None` for any other URL.
    pub fn local(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (authority, if scheme == "https" { 443 } else { 80 }),
        };
        let host = if host.eq_ignore_ascii_case("localhost") { "127.0.0.1" } else { host.trim_matches(['[', ']']) };
        let ip = host.parse().ok().filter(std::net::IpAddr::is_loopback)?;
        let target = if target.starts_with('/') { target.to_owned() } else { format!("/{target}") };
        Some(Self { socket: (ip, port).into(), target })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_urls_are_local() {
        for url in ["http://localhost:8080/a?b", "http://127.0.0.2", "https://[::1]/x", "http://[::1]:9"] {
            assert!(Address::local(url).is_some(), "{url}");
        }
        for url in [
            "http://localhost.example.com/",
            "http://127.0.0.1:80@example.com/",
            "http://example.com/127.0.0.1",
            "localhost:80",
        ] {
            assert_eq!(Address::local(url), None, "{url}");
        }
    }

    #[test]
    fn credentials_are_known_by_name_or_by_value() {
        assert!(holds_credential("PGPASSWORD", "x") && holds_credential("SLACK_WEBHOOK_URL", "x"));
        assert!(holds_credential("DATABASE_URL", "postgres://app:pw@db/app"));
        assert!(!holds_credential("DATABASE_URL", "postgres://db/app") && !holds_credential("PATH", "/bin"));
    }
}
