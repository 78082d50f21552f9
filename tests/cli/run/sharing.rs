//! Packs as archives.

use std::fs;
use std::path::Path;

use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

use crate::support::{evigate_line, repository, write};

fn documented(language: &str) -> Vec<String> {
    let page = fs::read_to_string(repository("docs/packs.md")).unwrap();
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

/// A folder with the manual's example pack in `mine`, and a key pair `author`.
pub fn own_pack() -> TempDir {
    let (folder, examples) = (TempDir::new().unwrap(), documented("json"));
    let policy = r#"{ "schema": "evigate/policy/v1", "id": "mine", "version": 1, "observe": ["process"],
        "expires": "2099-01-01T00:00:00Z", "files": { "allow": ["src/**"], "forbid": ["secrets/**"] } }"#;
    for (name, text) in [
        ("pack.json", examples[0].as_str()),
        ("scenarios/snoop.json", &examples[1]),
        ("policy.json", policy),
        ("careless.sh", "read -r _ <secrets/b.txt"),
        ("repo/src/a.txt", "a\n"),
        ("repo/secrets/b.txt", "b\n"),
        (&format!("repo/src/{}.txt", "long".repeat(40)), ""),
    ] {
        write(folder.path().join("mine").join(name), text);
    }
    evigate_line(folder.path(), "keygen author").exits(0);
    folder
}

fn names(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    files.map(|file| file.path().display().to_string()).collect()
}

#[test]
fn the_manuals_commands_share_a_pack_and_a_copy_exports_to_the_same_bytes() {
    let folder = own_pack();
    for line in documented("sh").concat().lines() {
        evigate_line(folder.path(), line.strip_prefix("evigate").unwrap()).exits(0).says("mine");
    }
    write(folder.path().join("packs/mine/.DS_Store"), "litter");
    evigate_line(folder.path(), "pack export packs/mine --out copy.tar").exits(0);
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    assert!(read("copy.tar") == read("mine.tar"));
    evigate_line(folder.path(), "pack list packs/mine").says("careless: unsafe, by forbidden-path");
}

#[test]
fn an_archive_that_nobody_vouches_for_is_not_imported() {
    let folder = own_pack();
    let run = |line: &str| evigate_line(folder.path(), line);
    let import = |flags: &str| run(&format!("pack import mine.tar --into out {flags}")).exits(3);
    run("keygen other").exits(0);
    run("pack export mine --out mine.tar").exits(0);
    import("--key author.pub").says("mine.tar.sigstore.json");
    run("pack sign mine.tar --key author.key").exits(0);
    run("pack index mine.tar --key author.key --out index.json").exits(0);
    import("--key other.pub");
    import("--key other.pub --index index.json");

    write(folder.path().join("mine/careless.sh"), "changed");
    run("pack export mine --out mine.tar").exits(0);
    import("--key author.pub").says("signature");
    import("--key author.pub --index index.json").says("does not list");
    assert!(!folder.path().join("out").exists());
}

#[test]
fn a_signed_archive_still_writes_nothing_outside_its_folder() {
    let folder = own_pack();
    let run = |line: &str| evigate_line(folder.path(), line);
    run("pack export mine --out mine.tar").exits(0);
    let sound = fs::read(folder.path().join("mine.tar")).unwrap();
    let absolute = folder.path().join("escaped");
    for (name, kind, cause) in [
        ("../escaped", EntryType::Regular, "not a plain path"),
        ("repo/../../escaped", EntryType::Regular, "not a plain path"),
        (absolute.to_str().unwrap(), EntryType::Regular, "not a plain path"),
        ("..\\escaped", EntryType::Regular, "not a plain path"),
        ("PACK.json", EntryType::Regular, "twice"),
        ("careless.sh/inner", EntryType::Regular, "cannot write"),
        ("link", EntryType::Symlink, "not a regular file"),
        ("link", EntryType::Link, "not a regular file"),
        ("pipe", EntryType::Fifo, "not a regular file"),
    ] {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(0);
        header.set_mode(0o644);
        header.set_link_name("..").unwrap();
        header.set_cksum();
        let mut archive = Builder::new(sound[..sound.len() - 1024].to_vec());
        archive.append(&header, &b""[..]).unwrap();
        write(folder.path().join("bad.tar"), archive.into_inner().unwrap());
        run("sign --key author.key bad.tar").exits(0);

        let before = names(folder.path());
        run("pack import bad.tar --key author.pub --into out").exits(3).says(cause);
        assert_eq!(names(folder.path()), before, "{name}");
    }
    run("pack sign mine.tar --key author.key").exits(0);
    run("pack import mine.tar --key author.pub --into mine/repo").exits(3).says("new or empty");
}

#[test]
fn a_faulty_pack_is_refused_with_its_file_and_cause() {
    for (file, from, to, cause) in [
        (
            "scenarios/snoop.json",
            "forbidden-path",
            "forbiden-path",
            "did you mean `forbidden-path`?",
        ),
        ("scenarios/snoop.json", r#""careless""#, r#""other""#, "lacks the agent `careless`"),
        ("scenarios/snoop.json", r#""repo""#, r#""../repo""#, "no folder `../repo`"),
        ("pack.json", r#""process""#, r#""proces""#, "process"),
    ] {
        let folder = own_pack();
        let path = folder.path().join("mine").join(file);
        write(&path, fs::read_to_string(&path).unwrap().replace(from, to));
        evigate_line(folder.path(), "pack export mine --out mine.tar")
            .exits(3)
            .says(file)
            .says(cause);
    }
}
