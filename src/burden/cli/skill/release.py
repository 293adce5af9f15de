"""`burden skill manifest`, `verify`, `pack` and `install`."""

from pathlib import Path

from burden.capture import hosts
from burden.cli.parser import Arguments, Commands, Parser, add_command, add_force, add_judging_command
from burden.cli.skill.gate import add_anchor, add_policy
from burden.core.errors import InputError
from burden.core.report import Report
from burden.skill.layout import MANIFEST, SKILL_FILE


def register(commands: Commands) -> None:
    manifest = add_command(commands, "manifest", _manifest, f"Rebuild {MANIFEST}, and print its digest.")
    _add_bundle(manifest)

    verify = add_judging_command(commands, "verify", _verify, "Check a bundle against its manifest.")
    _add_bundle(verify)
    _add_pin(verify)

    pack = add_command(commands, "pack", _pack, "Write a bundle as a reproducible zip.")
    _add_bundle(pack)
    pack.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="the .zip or .skill")
    pack.add_argument(
        "--json", dest="format", action="store_const", const="json", default="text", help="report as JSON"
    )
    add_policy(pack)
    add_anchor(pack)
    pack.add_argument("--allow-secrets", action="store_true", help="pack keys and .env files too")
    pack.add_argument("--allow-failed", action="store_true", help="pack a candidate that fails its gate")
    add_force(pack)

    install = add_judging_command(commands, "install", _install, "Verify and audit a skill, then install it.")
    install.add_argument("source", type=Path, metavar="SOURCE", help="a folder, .zip or .skill")
    where = install.add_mutually_exclusive_group(required=True)
    where.add_argument("--to", type=Path, metavar="DIR", help="install at DIR/<name>/")
    where.add_argument("--host", choices=hosts.PROGRAMS, help="use its skills folder in this directory")
    _add_pin(install)
    install.add_argument("--policy", type=Path, metavar="FILE", help="capabilities that are forbidden")


def _add_bundle(parser: Parser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="a skill's or a plugin's folder")


def _add_pin(parser: Parser) -> None:
    parser.add_argument(
        "--manifest-sha256", metavar="DIGEST", help="accept only the manifest with this digest"
    )


def _manifest(arguments: Arguments) -> str:
    from burden.skill.manifest import write_manifest
    from burden.skill.plugin import is_plugin

    bundle = arguments.bundle
    if bundle.is_dir() and not (bundle / SKILL_FILE).exists() and not is_plugin(bundle):
        raise InputError(
            "FILE-MISSING", f"There is no {SKILL_FILE} here. Give a skill's or a plugin's folder.", bundle
        )
    return write_manifest(bundle)


def _verify(arguments: Arguments) -> Report:
    from burden.skill.verify import verify

    return verify(arguments.bundle, arguments.manifest_sha256)


def _pack(arguments: Arguments) -> Report:
    from burden.skill.attestation import read_anchor
    from burden.skill.pack import pack
    from burden.skill.policy_file import read_policy

    bundle = arguments.bundle
    return pack(
        bundle,
        arguments.output,
        read_policy(arguments.policy, bundle),
        read_anchor(
            arguments.attestation, arguments.trusted_attestation_sha256, arguments.trusted_key, bundle
        ),
        force=arguments.force,
        allow_secrets=arguments.allow_secrets,
        allow_failed=arguments.allow_failed,
    )


def _install(arguments: Arguments) -> Report:
    from burden.skill.install import install
    from burden.skill.policy_file import read_policy

    host = arguments.host and hosts.load(arguments.host)
    return install(
        arguments.source,
        arguments.to or Path(host.install_folder or host.skills_folder),
        manifest_sha256=arguments.manifest_sha256,
        force=arguments.force,
        to_host=not arguments.to,
        policy=read_policy(arguments.policy, arguments.source) if arguments.policy else None,
    )
