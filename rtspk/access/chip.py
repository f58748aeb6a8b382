"""gpiozero's lgpio pins, with two changes: the chip is found by its label, and an output starts at its idle level."""

from pathlib import Path

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin

CHIPS = Path("/dev")
LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # the header of a Pi 5, of a Pi 4, and of the rest


class Pin(LGPIOPin):  # type: ignore[misc]
    def output_with_state(self, state: bool) -> None:
        """gpiozero claims the line low and then sets it, which switches an active-low relay on for an instant."""
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))


class Factory(LGPIOFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(header_chip())
        self.pin_class = Pin


def header_chip() -> int:
    """Its number differs between boards and between kernels."""
    seen = []
    for path in sorted(CHIPS.glob("gpiochip[0-9]*")):
        number = int(path.name.removeprefix("gpiochip"))
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error as error:
            seen.append(f"{path.name}: {error}")
            continue
        label = lgpio.gpio_get_chip_info(handle)[3]
        lgpio.gpiochip_close(handle)
        if label in LABELS:
            return number
        seen.append(f"{path.name} is {label}")
    raise OSError(f"no GPIO chip is a Raspberry Pi's header: {'; '.join(seen) or 'there are none'}")
