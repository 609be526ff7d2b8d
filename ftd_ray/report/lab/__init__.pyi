from .build import lab_report, write_lab_report
from .options import LabReportOptions
from .verdicts import statements

__all__ = ["LabReportOptions", "lab_report", "statements", "write_lab_report"]
