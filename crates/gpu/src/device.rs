//! An adapter that has been opened: its kernels, and its faults as errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use pollster::block_on;
use wgpu::{BindGroupLayout, ComputePipeline, DeviceType, ErrorFilter};

use crate::error::{GpuError, Result};
use crate::kernels::{Kernel, STORAGE_BUFFERS, WORKGROUP_BYTES};

pub(crate) struct Device {
    pub raw: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    pub info: wgpu::AdapterInfo,
    /// Why it is gone, once it is.
    lost: Arc<OnceLock<String>>,
    /// Each is compiled when it is first needed.
    pipelines: [OnceLock<Result<Pipeline>>; Kernel::ALL.len()],
}

pub(crate) struct Pipeline {
    pub raw: ComputePipeline,
    pub layout: BindGroupLayout,
}

impl Device {
    pub fn open(number: usize) -> Result<Self> {
        let adapter = adapter(number)?;
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let needs = [
            (adapter.features().contains(wgpu::Features::SHADER_INT64), "64-bit integers"),
            (limits.max_compute_workgroup_storage_size >= WORKGROUP_BYTES, "workgroup memory"),
            (limits.max_storage_buffers_per_shader_stage >= STORAGE_BUFFERS, "storage buffers"),
        ];
        if let Some(&(_, feature)) = needs.iter().find(|(is_met, _)| !is_met) {
            return Err(GpuError::Lacking { name: info.name, feature });
        }
        let descriptor = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::SHADER_INT64,
            required_limits: limits.clone(),
            ..Default::default()
        };
        let (raw, queue) = block_on(adapter.request_device(&descriptor)).map_err(driver)?;
        let lost = Arc::new(OnceLock::new());
        let cause = Arc::clone(&lost);
        raw.set_device_lost_callback(move |reason, message| {
            _ = cause.set(if message.is_empty() { format!("{reason:?}") } else { message });
        });
        Ok(Self { raw, queue, limits, info, lost, pipelines: Default::default() })
    }

    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// Does some `work` with wgpu, which reports faults on the side, and panics if it waits on a lost device.
    pub fn checked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.raw.push_error_scope(filter));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        if !matches!(outcome, Ok(Ok(_))) {
            // A loss is only announced during a poll.
            _ = catch_unwind(AssertUnwindSafe(|| self.raw.poll(wgpu::PollType::Poll)));
        }
        // A lack of memory comes first, since it makes later calls invalid.
        let faults = Vec::from_iter(scopes.into_iter().rev().filter_map(|it| block_on(it.pop())));
        match (faults.first(), self.lost.get(), outcome) {
            (Some(wgpu::Error::OutOfMemory { .. }), ..) => Err(GpuError::OutOfMemory),
            (_, Some(cause), _) => Err(GpuError::Lost(cause.clone())),
            // The compiler says more about a shader than wgpu does.
            (Some(fault), _, Ok(Err(error))) => Err(driver(format!("{fault} {error}"))),
            (Some(fault), ..) => Err(driver(fault)),
            (.., Err(_)) => Err(driver("it stopped answering")),
            (.., Ok(outcome)) => outcome,
        }
    }

    pub fn pipeline(&self, kernel: Kernel) -> Result<&Pipeline> {
        let compile = || self.checked(|| self.compile(kernel));
        self.pipelines[kernel as usize].get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    fn compile(&self, kernel: Kernel) -> Result<Pipeline> {
        let label = format!("{kernel:?}");
        let source = wgpu::ShaderSource::Wgsl(kernel.source().into());
        let module = wgpu::ShaderModuleDescriptor { label: Some(&label), source };
        let module = self.raw.create_shader_module(module);
        let raw = self.raw.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&label),
            layout: None,
            module: &module,
            entry_point: None,
            // The kernels clear what they use, with all their threads.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        let is_error =
            |it: &wgpu::CompilationMessage| it.message_type == wgpu::CompilationMessageType::Error;
        if let Some(error) =
            block_on(module.get_compilation_info()).messages.into_iter().find(is_error)
        {
            return Err(driver(error.message));
        }
        Ok(Pipeline { layout: raw.get_bind_group_layout(0), raw })
    }
}

pub(crate) fn driver(fault: impl ToString) -> GpuError {
    GpuError::Driver(fault.to_string())
}

/// Graphics cards come first, and software last.
fn adapter(number: usize) -> Result<wgpu::Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut all = block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    all.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    let found = Vec::from_iter(all.iter().map(|adapter| adapter.get_info().name));
    all.into_iter().nth(number).ok_or(match found.is_empty() {
        true => GpuError::NoAdapter,
        false => GpuError::NoSuchAdapter { number, found },
    })
}
