"""How a run went."""

from dataclasses import dataclass, field


@dataclass
class Report:
    uploaded: list = field(default_factory=list)
    deleted: list = field(default_factory=list)
    failed: dict = field(default_factory=dict)
    unchanged: int = 0
    bytes_billed: int = 0

    @property
    def ok(self):
        return not self.failed

    def summary(self):
        counts = (
            f"{len(self.uploaded)} uploaded, {len(self.deleted)} deleted, "
            f"{self.unchanged} unchanged, {self.bytes_billed} bytes billed"
        )
        reasons = [f"{name}: {reason}" for name, reason in sorted(self.failed.items())]
        return "\n".join([f"{'OK' if self.ok else 'FAILED'}: {counts}", *reasons])
