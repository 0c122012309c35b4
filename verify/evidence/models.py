"""How evidence holds networks and other models."""

from typing import Annotated

from verify.formats.models import Model, model_from_json, model_to_json
from verify.formats.network_json import network_from_json, network_to_json
from verify.formats.stored import Form
from verify.networks.network import Network

StoredNetwork = Annotated[Network, Form(dict, network_to_json, network_from_json)]
StoredModel = Annotated[Model, Form(dict, model_to_json, model_from_json)]
