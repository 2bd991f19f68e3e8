//! Work for the device, which goes there in one piece when the host needs an answer.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::mpsc;

use bytemuck::Pod;
use wgpu::{Buffer, BufferUsages};

use crate::device::driver;
use crate::error::Result;
use crate::handle::Gpu;
use crate::kernels::{DISPATCH_WIDTH, Kernel};

/// No buffer or binding is smaller, so even an empty list has one item of any kind.
const LEAST_BYTES: usize = 64;
/// An upload goes in pieces of this size, each of which is staged in the host's memory.
pub(crate) const UPLOAD_BYTES: usize = 32 << 20;

/// What a kernel gets for one of its bindings.
#[derive(Clone)]
pub(crate) enum Binding {
    Buffer(Buffer),
    /// These bytes of what the host sends along.
    Sent(Range<usize>),
    /// These bytes of what comes back.
    Answer(Range<usize>),
}

/// Room for values that come back. They start as zeros.
pub(crate) struct Slot<T>(Range<usize>, PhantomData<T>);

/// What came back.
pub(crate) struct Answers(Vec<u64>);

/// A field of a kernel's `Args`. Sizes and flags are `u32` there.
pub(crate) trait Argument {
    fn write(&self, out: &mut Vec<u8>);
}

enum Command {
    Run { kernel: Kernel, workgroups: usize, bindings: Vec<Binding> },
    Copy { from: Buffer, to: Buffer },
}

pub(crate) struct Stream {
    pub gpu: Gpu,
    commands: Vec<Command>,
    sent: Vec<u8>,
    answer_bytes: usize,
    /// For what is sent, for the answers, and for the host's view of those. They grow as needed.
    arenas: [Option<Buffer>; 3],
}

impl Stream {
    pub fn new(gpu: Gpu) -> Self {
        let (commands, sent, arenas) = Default::default();
        Self { gpu, commands, sent, answer_bytes: 0, arenas }
    }

    /// A buffer for kernels, of zeros.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer> {
        self.create(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC)
    }

    /// Writes from byte `at` on. That happens before any command that waits.
    pub fn upload<T: Pod>(&self, buffer: &Buffer, at: usize, values: &[T]) -> Result<()> {
        let (device, bytes) = (&self.gpu.device, bytemuck::cast_slice::<_, u8>(values));
        self.gpu.count(|traffic| traffic.uploaded += bytes.len() as u64);
        for (at, piece) in (at..).step_by(UPLOAD_BYTES).zip(bytes.chunks(UPLOAD_BYTES)) {
            device.checked(|| {
                device.queue.write_buffer(buffer, at as u64, piece);
                device.queue.submit([]);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A new buffer with these values.
    pub fn uploaded<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.buffer(size_of_val(values))?;
        self.upload(&buffer, 0, values).map(|()| buffer)
    }

    /// Sends a list along with the commands.
    pub fn list<T: Pod>(&mut self, values: &[T]) -> Binding {
        let start = self.aligned(self.sent.len());
        self.sent.resize(start, 0);
        let bytes = bytemuck::cast_slice(values);
        self.sent.extend_from_slice(if bytes.is_empty() { &[0; LEAST_BYTES] } else { bytes });
        Binding::Sent(start..self.sent.len())
    }

    pub fn slot<T: Pod>(&mut self, len: usize) -> Slot<T> {
        let start = self.aligned(self.answer_bytes);
        self.answer_bytes = start + len.max(1) * size_of::<T>();
        Slot(start..self.answer_bytes, PhantomData)
    }

    /// Queues a kernel. `args` are the fields of its first binding, and `bindings` the others, in order.
    pub fn run(
        &mut self,
        kernel: Kernel,
        workgroups: usize,
        args: &[&dyn Argument],
        bindings: &[Binding],
    ) {
        if workgroups > 0 {
            let mut bytes = Vec::new();
            args.iter().for_each(|argument| argument.write(&mut bytes));
            bytes.resize(bytes.len().next_multiple_of(16), 0);
            let bindings = [&[self.list(&bytes)], bindings].concat();
            self.commands.push(Command::Run { kernel, workgroups, bindings });
        }
    }

    /// Queues a copy of a whole buffer.
    pub fn copy(&mut self, from: &Buffer, to: &Buffer) {
        self.commands.push(Command::Copy { from: from.clone(), to: to.clone() });
    }

    /// Has the device do all that is queued.
    pub fn wait(&mut self) -> Result<Answers> {
        let (sent, commands) = (std::mem::take(&mut self.sent), std::mem::take(&mut self.commands));
        let bytes = std::mem::take(&mut self.answer_bytes).max(8).next_multiple_of(8);
        let arguments = self.arena(0, sent.len(), BufferUsages::STORAGE | BufferUsages::UNIFORM)?;
        let answers = self.arena(1, bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        let view = self.arena(2, bytes, BufferUsages::MAP_READ)?;
        let device = &self.gpu.device;
        self.gpu.count(|traffic| traffic.uploaded += sent.len() as u64);
        device.checked(|| {
            device.queue.write_buffer(&arguments, 0, &sent);
            let mut encoder = device.raw.create_command_encoder(&Default::default());
            encoder.clear_buffer(&answers, 0, Some(bytes as u64));
            self.encode(&mut encoder, &commands, [&arguments, &answers])?;
            encoder.copy_buffer_to_buffer(&answers, 0, &view, 0, bytes as u64);
            device.queue.submit([encoder.finish()]);
            self.read(&view, bytes).map(Answers)
        })
    }

    /// The first `len` values of a buffer, once all that is queued is done. No slot may be open.
    pub fn download<T: Pod>(&mut self, buffer: &Buffer, len: usize) -> Result<Vec<T>> {
        let view = self.create(buffer.size() as usize, BufferUsages::MAP_READ)?;
        self.copy(buffer, &view);
        self.wait()?;
        self.gpu.device.checked(|| self.read(&view, len * size_of::<T>()))
    }

    fn encode(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        commands: &[Command],
        [sent, answers]: [&Buffer; 2],
    ) -> Result<()> {
        let device = &self.gpu.device;
        let are_runs = |a: &Command, b: &Command| [a, b].iter().all(|it| it.is_run());
        for together in commands.chunk_by(are_runs) {
            if let [Command::Copy { from, to }] = together {
                encoder.copy_buffer_to_buffer(from, 0, to, 0, from.size());
                continue;
            }
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for command in together {
                let Command::Run { kernel, workgroups, bindings } = command else { continue };
                let pipeline = device.pipeline(*kernel)?;
                let entries = (0..).zip(bindings).map(|(binding, to)| wgpu::BindGroupEntry {
                    binding,
                    resource: match to {
                        Binding::Buffer(buffer) => buffer.as_entire_binding(),
                        Binding::Sent(bytes) => part(sent, bytes),
                        Binding::Answer(bytes) => part(answers, bytes),
                    },
                });
                let (layout, entries) = (&pipeline.layout, &Vec::from_iter(entries));
                let group = wgpu::BindGroupDescriptor { label: None, layout, entries };
                pass.set_pipeline(&pipeline.raw);
                pass.set_bind_group(0, &device.raw.create_bind_group(&group), &[]);
                let [x, y] = [DISPATCH_WIDTH.min(*workgroups), workgroups.div_ceil(DISPATCH_WIDTH)];
                pass.dispatch_workgroups(x as u32, y as u32, 1);
            }
        }
        Ok(())
    }

    fn read<T: Pod>(&self, view: &Buffer, bytes: usize) -> Result<Vec<T>> {
        self.gpu.count(|traffic| {
            traffic.downloaded += bytes as u64;
            traffic.waits += 1;
        });
        let (done, mapped) = mpsc::channel();
        view.map_async(wgpu::MapMode::Read, ..bytes as u64, move |outcome| _ = done.send(outcome));
        self.gpu.device.raw.poll(wgpu::PollType::wait_indefinitely()).map_err(driver)?;
        mapped.recv().map_err(driver)?.map_err(driver)?;
        let values =
            bytemuck::pod_collect_to_vec(&view.get_mapped_range(..bytes as u64).map_err(driver)?);
        view.unmap();
        Ok(values)
    }

    fn arena(&mut self, which: usize, bytes: usize, usage: BufferUsages) -> Result<Buffer> {
        if let Some(arena) = self.arenas[which].as_ref().filter(|it| it.size() >= bytes as u64) {
            return Ok(arena.clone());
        }
        let most = self.gpu.device.limits.max_buffer_size as usize;
        let arena = self.create(bytes.next_power_of_two().min(most).max(bytes), usage)?;
        Ok(self.arenas[which].insert(arena).clone())
    }

    fn create(&self, bytes: usize, usage: BufferUsages) -> Result<Buffer> {
        let (size, usage) = (bytes.max(LEAST_BYTES) as u64, usage | BufferUsages::COPY_DST);
        let wanted = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.gpu.device.checked(|| Ok(self.gpu.device.raw.create_buffer(&wanted)))
    }

    fn aligned(&self, offset: usize) -> usize {
        let limits = &self.gpu.device.limits;
        let least = limits.min_storage_buffer_offset_alignment;
        offset.next_multiple_of(least.max(limits.min_uniform_buffer_offset_alignment) as usize)
    }
}

fn part<'a>(buffer: &'a Buffer, bytes: &Range<usize>) -> wgpu::BindingResource<'a> {
    let (offset, size) = (bytes.start as u64, wgpu::BufferSize::new(bytes.len() as u64));
    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
}

impl Command {
    fn is_run(&self) -> bool {
        matches!(self, Self::Run { .. })
    }
}

impl Answers {
    pub fn get<T: Pod>(&self, slot: &Slot<T>) -> &[T] {
        bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(&self.0)[slot.0.clone()])
    }
}

impl From<&Buffer> for Binding {
    fn from(buffer: &Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

impl<T> From<&Slot<T>> for Binding {
    fn from(slot: &Slot<T>) -> Self {
        Self::Answer(slot.0.clone())
    }
}

impl From<&Self> for Binding {
    fn from(binding: &Self) -> Self {
        binding.clone()
    }
}

/// The bindings that some buffers, lists and slots stand for.
macro_rules! bind {
    ($($item:expr),* $(,)?) => {
        &[$($crate::stream::Binding::from(&$item)),*]
    };
}
pub(crate) use bind;

macro_rules! arguments {
    ($($type:ty as $stored:ty),*) => {
        $(impl Argument for $type {
            fn write(&self, out: &mut Vec<u8>) {
                out.extend((*self as $stored).to_le_bytes());
            }
        })*
    };
}
arguments!(usize as u32, bool as u32, i32 as i32, i64 as i64, u64 as u64, f64 as f64);
