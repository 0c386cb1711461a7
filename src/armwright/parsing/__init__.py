"""Reading what people type: YAML and XML with line numbers, quantities with units, errors."""

from armwright.parsing import units as units
from armwright.parsing.crashes import CRASH_STATUS as CRASH_STATUS
from armwright.parsing.crashes import explain_crash as explain_crash
from armwright.parsing.entry import Entry as Entry
from armwright.parsing.entry import versioned_fields as versioned_fields
from armwright.parsing.errors import InputError
from armwright.parsing.errors import Place as Place
from armwright.parsing.errors import folded as folded
from armwright.parsing.errors import match as match
from armwright.parsing.errors import nearest as nearest
from armwright.parsing.errors import quoted as quoted
from armwright.parsing.errors import suggest as suggest
from armwright.parsing.files import MEGABYTE as MEGABYTE
from armwright.parsing.files import check_output as check_output
from armwright.parsing.files import confine_reading as confine_reading
from armwright.parsing.files import is_file as is_file
from armwright.parsing.files import missing_file as missing_file
from armwright.parsing.files import outside as outside
from armwright.parsing.files import path_from as path_from
from armwright.parsing.files import read_bytes as read_bytes
from armwright.parsing.files import write_atomically as write_atomically
from armwright.parsing.files import write_output as write_output
from armwright.parsing.files import write_outputs as write_outputs
from armwright.parsing.inputs import InputFiles as InputFiles
from armwright.parsing.inputs import current_inputs as current_inputs
from armwright.parsing.inputs import digest_of as digest_of
from armwright.parsing.inputs import is_same_file as is_same_file
from armwright.parsing.inputs import record_file as record_file
from armwright.parsing.inputs import record_missing as record_missing
from armwright.parsing.inputs import records_inputs as records_inputs
from armwright.parsing.installed import is_installed as is_installed
from armwright.parsing.output import json_ready as json_ready
from armwright.parsing.output import xml_bytes as xml_bytes
from armwright.parsing.processes import start_process as start_process
from armwright.parsing.processes import take_standard_input as take_standard_input
from armwright.parsing.table_file import Table as Table
from armwright.parsing.table_file import parse_table as parse_table
from armwright.parsing.xml_file import Element as Element
from armwright.parsing.xml_file import parse_xml as parse_xml
from armwright.parsing.yaml_file import decode as decode
from armwright.parsing.yaml_file import parse_yaml as parse_yaml

__all__ = ["InputError"]
