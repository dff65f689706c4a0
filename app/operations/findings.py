"""What the doctor reports."""

from typing import Literal

from pydantic import BaseModel, computed_field

Status = Literal["ok", "advice", "repaired", "fault"]


class Finding(BaseModel):
    check: str
    status: Status
    message: str
    owner_id: int | None = None


class Diagnosis(BaseModel):
    findings: list[Finding]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(finding.status != "fault" for finding in self.findings)


def finding(check: str, status: Status, message: str, owner_id: int | None = None) -> Finding:
    return Finding(check=check, status=status, message=message, owner_id=owner_id)
