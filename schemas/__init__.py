"""Events, outputs, stored records and settings. Imports nothing else of Aislewise."""
