from .build import lab_report, write_lab_report
from .options import LabReportOptions

__all__ = ["LabReportOptions", "lab_report", "write_lab_report"]
